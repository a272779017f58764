"""The ITO search: one engine, with the default method, the paper and two baselines as its presets."""
