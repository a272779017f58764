"""Files and accessions of the Gene Expression Omnibus."""
