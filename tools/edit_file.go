package tools

func editFile() tool {
	return define("edit_file",
		"Replace old_string with new_string. Copy old_string from the file, without line numbers, so that it matches once.",
		"path old_string new_string", `{
			"path":        {"type": "string", "minLength": 1},
			"old_string":  {"type": "string", "maxLength": 1048576},
			"new_string":  {"type": "string", "maxLength": 1048576},
			"replace_all": {"type": "boolean"}
		}`,
		proposeEdit)
}
