"""Where and by how much two tables differ, once the test has found that they do."""
