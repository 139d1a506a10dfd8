"""The example workbooks and the scripts that build them."""
