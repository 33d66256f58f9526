"""Coding agents' own logs."""

from atlas_core.importers.base import Importer
from atlas_core.importers.coding import claude_code, codex, gemini_cli, mini_swe_agent, openhands, swe_agent

IMPORTERS: tuple[Importer, ...] = (
    claude_code.IMPORTER,
    codex.IMPORTER,
    gemini_cli.IMPORTER,
    swe_agent.IMPORTER,
    mini_swe_agent.IMPORTER,
    openhands.IMPORTER,
)
