"""The video front end: grey frames in, space-time interest points and frame statistics out."""
