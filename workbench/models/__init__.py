"""Chat models, embeddings and the targets built on them."""
