"""The locked model and its file. Nothing here imports Numba or scikit-learn, so predicting starts fast."""
