"""Pictures.

`views` turns a result into one of the `pictures`, which hold only numbers and words, and `drawing`
puts that on matplotlib's axes. No module imports matplotlib before it is asked to draw.
"""
