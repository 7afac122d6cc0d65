/*
 * Reads the lines that Go's encoding/json writes: valid JSON with no spaces between tokens and no
 * surrogate pairs. A value is a pointer to its first character.
 */
#ifndef JSON_H
#define JSON_H

/* Returns NULL if the object has no such key. */
extern const char *json_member(const char *object, const char *key);

/* These return NULL after an array's last element. json_first also takes NULL, or JSON's null. */
extern const char *json_first(const char *array);
extern const char *json_next(const char *element);

/* Returns a string's text, which the caller must free. */
extern char *json_text(const char *string);

#endif
