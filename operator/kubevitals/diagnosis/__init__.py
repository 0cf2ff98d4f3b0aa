"""From checks to reports: what to check again, holds, root causes and roll-up."""
