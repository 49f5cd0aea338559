"""One module per file format. Each has `find(files, …)`, which lists the data sets that it sees there."""
