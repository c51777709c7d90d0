"""What is durable: the database and the blobs that it refers to."""
