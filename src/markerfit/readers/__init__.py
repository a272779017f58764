"""Files and GEO accessions in, a Cohort out; one module a format."""
