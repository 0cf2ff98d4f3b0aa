"""What checks of several topics are built from. It holds no check."""
