"""The demo scene: a leg, a rope, a snake and a spring, built by code and moved by dhik."""
