"""Splits, metrics, the nested estimate and the audits around it."""
