"""`ringfold view`: a page on results, finished or growing."""
