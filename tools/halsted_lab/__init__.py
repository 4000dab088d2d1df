"""The workstation's side: labels, training and evaluation."""
