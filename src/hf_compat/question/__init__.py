"""What is asked: the user's versions, model and code, and the judge that is given them."""
