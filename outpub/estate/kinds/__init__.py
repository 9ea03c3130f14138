"""What each kind of object or resource says about places. A kind is one file here, and one row in `registry`."""
