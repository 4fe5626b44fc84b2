"""From files to arrays, and from labels to classes. Importing a module here loads neither pandas nor scikit-learn."""
