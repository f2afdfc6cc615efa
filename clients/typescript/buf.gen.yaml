version: v2
inputs:
  - directory: ../../proto
plugins:
  - local: protoc-gen-ts_proto
    out: src/generated
    opt: [outputServices=grpc-js, forceLong=bigint, importSuffix=.js, outputJsonMethods=false, useExactTypes=false, useMapType=true, esModuleInterop=true]
