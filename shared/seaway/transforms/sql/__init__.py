"""The Sql transform. A query passes through `dialect`, `syntax` and `compiler`, and runs as a `program` of `nodes`."""
