"""Places that hold files: this machine's folders, S3 and HDFS. Within each, a path is absolute and has no scheme."""
