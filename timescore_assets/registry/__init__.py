"""The models in MLflow: their runs, their versions, and which version is champion."""
