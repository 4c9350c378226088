"""ringfold and pyFAI side by side, with the results checked in the same run."""
