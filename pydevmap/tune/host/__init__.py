"""Make one program faster on this machine: build, measure, pin, rebuild and check."""
