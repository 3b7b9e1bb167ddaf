"""Models for rail scans."""
