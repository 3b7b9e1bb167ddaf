"""Reading measured files into datasets."""
