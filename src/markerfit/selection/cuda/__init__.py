"""The information criteria on an NVIDIA GPU. Only imported when the device "cuda" is asked for."""
