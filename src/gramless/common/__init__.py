"""What every layer uses: errors, checks, files, secrets, privacy, progress and wording."""
