package tools

func writeFile() tool {
	return define("write_file",
		"Create a file, or replace all of one that you have read.",
		"path content", `{
			"path":    {"type": "string", "minLength": 1},
			"content": {"type": "string", "maxLength": 1048576}
		}`,
		proposeEdit)
}
