"""The code generated from the .proto files by proto/generate.sh."""
