"""The t filter and cuckoo nests of Neelima and Prasad Babu (2020)."""
