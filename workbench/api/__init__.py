"""What users hold. These classes compose the layers below and display them."""
