"""Affymetrix CEL files, alone, in a folder or in a tar, and the CDF files that describe their chips."""
