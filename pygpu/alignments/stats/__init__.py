"""Statistics of aligned reads: counted for each batch, then judged and written for the sample."""
