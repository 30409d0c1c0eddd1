"""The Fisher geometry of linear models: metrics, geodesics and means."""
