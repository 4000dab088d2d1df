"""Records a surgeon's motion and grades the skill in it."""
