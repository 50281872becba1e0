"""Logged conversations: message logs, OpenTelemetry's spans and Langfuse's exports."""
