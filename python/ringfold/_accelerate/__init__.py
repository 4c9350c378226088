"""Runs the methods of pyFAI's own integrator on ringfold. Only `accelerate()` imports pyFAI."""
