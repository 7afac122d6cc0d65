#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json.h"
#include "output.h"

static const char *
skip_string(const char *at)
{
	for (at++; *at != '"'; at++)
	{
		if (*at == '\\')
			at++;
		if (*at == '\0')
			fail("the input ends within a string");
	}
	return at + 1;
}

/* Returns the comma or the bracket that follows a value. */
static const char *
skip_value(const char *at)
{
	for (int depth = 0; *at != '\0' && (depth > 0 || strchr(",]}", *at) == NULL);)
	{
		depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
		at = *at == '"' ? skip_string(at) : at + 1;
	}
	return at;
}

const char *
json_member(const char *object, const char *key)
{
	size_t length = strlen(key);

	for (const char *at = object; (*at == '{' || *at == ',') && at[1] == '"';)
	{
		const char *value = skip_string(at + 1) + 1;

		if (strncmp(at + 2, key, length) == 0 && at[2 + length] == '"')
			return value;
		at = skip_value(value);
	}
	return NULL;
}

const char *
json_first(const char *array)
{
	return array != NULL && array[0] == '[' && array[1] != ']' ? array + 1 : NULL;
}

const char *
json_next(const char *element)
{
	const char *after = skip_value(element);

	return *after == ',' ? after + 1 : NULL;
}

static char *
append_utf8(char *out, unsigned code)
{
	if (code >= 0x800)
	{
		*out++ = (char) (0xe0 | code >> 12);
		*out++ = (char) (0x80 | (code >> 6 & 0x3f));
	}
	else if (code >= 0x80)
		*out++ = (char) (0xc0 | code >> 6);
	*out++ = (char) (code >= 0x80 ? 0x80 | (code & 0x3f) : code);
	return out;
}

char *
json_text(const char *string)
{
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	const char *end = skip_string(string) - 1;
	char *text = resize(NULL, end - string);
	char *out = text;

	for (const char *at = string + 1; at < end; at++)
	{
		const char *letter;

		if (*at != '\\')
			*out++ = *at;
		else if (*++at == 'u')
		{
			const char digits[] = {at[1], at[2], at[3], at[4], '\0'};

			out = append_utf8(out, strtoul(digits, NULL, 16));
			at += 4;
		}
		else if ((letter = strchr(letters, *at)) != NULL)
			*out++ = controls[letter - letters];
		else
			*out++ = *at;
	}
	*out = '\0';
	return text;
}
