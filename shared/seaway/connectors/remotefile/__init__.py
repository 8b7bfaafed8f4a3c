"""`S3File` and `HdfsFile`: the code of `LocalFile`, on another disk."""
