"""Built HTML becomes pages: the trees are walked, and their files scanned, placed and paired."""
