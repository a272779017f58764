"""The whole jobs behind the commands, from a cohort to a folder of results."""
