"""The gRPC server. Handlers decode, call the runtime and encode."""
