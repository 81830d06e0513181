"""Cases: what they are, how users' files become them, and how their text is cut up."""
