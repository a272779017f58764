"""Gene rankings: univariate tests and information criteria."""
