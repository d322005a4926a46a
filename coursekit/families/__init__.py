"""The distributions of counts: one file a kernel, and four ways to treat any kernel's zeros."""
