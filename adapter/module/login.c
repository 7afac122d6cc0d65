/*
 * Judges a Flight login by the client's own address.
 *
 * PostgreSQL has authenticated the gateway's connection, which comes from this machine. That says
 * nothing of what pg_hba.conf allows the real client, so its line is looked up here and that
 * line's method is enforced as well. This second check can only refuse more.
 */
#include "postgres.h"

#include <netdb.h>

#include "common/ip.h"
#include "libpq/auth.h"
#include "libpq/crypt.h"
#include "libpq/libpq.h"
#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "postmaster/postmaster.h"
#include "storage/ipc.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "arrow_flight_sql.h"
#include "compat.h"
#include "session.h"

/*
 * The start-up option "SECRET ADDRESS PORT TLS", and the ParameterStatus that answers it. If the
 * gateway has verified a client certificate, " CN:DN" follows, with both names in hexadecimal. The
 * secret alone marks a health probe.
 */
#define CLIENT_OPTION "arrow_flight_sql.client"
#define SECRET_BYTES 32
#define SECRET_LENGTH (2 * SECRET_BYTES)
#define LONGEST_PASSWORD_MESSAGE 65535

/* What the gateway knows of the client's connection. */
typedef struct Client
{
	bool tls;
	char *common_name; /* both names are NULL if there is no certificate */
	char *distinguished_name;
} Client;

char afs_secret[SECRET_LENGTH + 1];
bool afs_is_flight_session = false;

static ClientAuthentication_hook_type next_hook;
static emit_log_hook_type next_log_hook;
static shmem_request_hook_type next_shmem_request;

/* Returns the index of the gateway's option among the names and values, or -1. */
static int
login_find_option(const Port *port)
{
	for (int i = 0; i + 1 < list_length(port->guc_options); i += 2)
	{
		if (strcmp(list_nth(port->guc_options, i), CLIENT_OPTION) == 0)
			return i;
	}
	return -1;
}

/* Removes the gateway's option, so that it never becomes a setting that SHOW would reveal. */
static char *
login_take_option(Port *port)
{
	int index = login_find_option(port);
	char *value;

	if (index < 0)
		return NULL;
	value = list_nth(port->guc_options, index + 1);
	port->guc_options = list_delete_nth_cell(list_delete_nth_cell(port->guc_options, index), index);
	return value;
}

static bool
login_is_secret(const char *candidate)
{
	int difference = 0;

	if (strlen(candidate) != SECRET_LENGTH)
		return false;
	for (int i = 0; i < SECRET_LENGTH; i++)
		difference |= candidate[i] ^ afs_secret[i];
	return difference == 0;
}

static char *
login_decode_name(const char *hex, size_t length)
{
	char *name = palloc0(length / 2 + 1);

	(void) hex_decode(hex, length, name);
	return name;
}

/* Makes the real client's address the connection's own, and returns the rest of the option. */
static Client
login_adopt_client(Port *port, const char *option)
{
	const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
	struct addrinfo *found = NULL;
	char secret[SECRET_LENGTH + 1];
	char host[64];
	char service[6];
	char tls[6];
	int length;
	const char *colon;
	Client client = {0};

	if (sscanf(option, "%64s %63s %5s %5s %n", secret, host, service, tls, &length) != 4 ||
		!login_is_secret(secret) || pg_getaddrinfo_all(host, service, &hints, &found) != 0)
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("only this server's Flight SQL gateway may set \"%s\"", CLIENT_OPTION));

	memset(&port->raddr, 0, sizeof(port->raddr));
	memcpy(&port->raddr.addr, found->ai_addr, found->ai_addrlen);
	port->raddr.salen = found->ai_addrlen;
	pg_freeaddrinfo_all(hints.ai_family, found);
	port->remote_host = MemoryContextStrdup(TopMemoryContext, host);
	port->remote_port = MemoryContextStrdup(TopMemoryContext, service);
	port->remote_hostname = NULL;
	port->remote_hostname_resolv = 0;
	port->remote_hostname_errcode = 0;
	afs_publish_client_address();

	client.tls = tls[0] == 't';
	colon = strchr(option + length, ':');
	if (colon != NULL)
	{
		client.common_name = login_decode_name(option + length, colon - (option + length));
		client.distinguished_name = login_decode_name(colon + 1, strlen(colon + 1));
	}
	return client;
}

static bool
login_checks_password(UserAuth method)
{
	return method == uaPassword || method == uaMD5 || method == uaSCRAM;
}

/* Returns the client's line, if it is one that a password or a certificate can satisfy. */
static HbaLine *
login_find_line(const Port *port, const Client *client)
{
	Port copy = *port;
	HbaLine *line;

	copy.ssl_in_use = client->tls;
	hba_getauthmethod(&copy);
	line = copy.hba;

	if (line->auth_method == uaReject || line->auth_method == uaImplicitReject)
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("%s for host \"%s\", user \"%s\", database \"%s\", %s",
					   line->auth_method == uaReject ? "pg_hba.conf rejects connection"
													 : "no pg_hba.conf entry",
					   port->remote_host, port->user_name, port->database_name,
					   client->tls ? "SSL encryption" : "no encryption"));
	if (line->auth_method != uaTrust && line->auth_method != uaCert &&
		!login_checks_password(line->auth_method))
		ereport(
			FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
			errmsg("authentication method \"%s\" is not supported for Flight SQL",
				   hba_authname(line->auth_method)),
			errhint("Give host \"%s\" a scram-sha-256 line in pg_hba.conf.", port->remote_host));
	if (line->clientcert != clientCertOff && client->distinguished_name == NULL)
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("connection requires a valid client certificate"),
				errhint("Connect with a certificate that an authority in ssl_ca_file has signed."));
	return line;
}

static char *
login_ask_password(Port *port)
{
	StringInfoData message;

	sendAuthRequest(port, AUTH_REQ_PASSWORD, NULL, 0);
	initStringInfo(&message);
	pq_startmsgread();
	if (pq_getbyte() != PqMsg_PasswordMessage ||
		pq_getmessage(&message, LONGEST_PASSWORD_MESSAGE) != 0)
		ereport(FATAL, errcode(ERRCODE_PROTOCOL_VIOLATION), errmsg("expected password response"));
	return message.data;
}

/* On failure, *detail may say why, for the server log only. */
static bool
login_password_passes(Port *port, UserAuth method, const char **detail)
{
	char *password = NULL;
	char *stored;

	if (!login_checks_password(method))
		return true;

	/* If the gateway's own line checked the password, it is known to match the stored one. */
	if (!login_checks_password(port->hba->auth_method))
		password = login_ask_password(port);

	/* This is NULL for an expired password too. */
	if ((stored = get_role_password(port->user_name, detail)) == NULL)
		return false;
	if (method == uaSCRAM && get_password_type(stored) != PASSWORD_TYPE_SCRAM_SHA_256)
	{
		*detail = "The role does not have a valid SCRAM secret.";
		return false;
	}
	if (password != NULL && password[0] == '\0')
	{
		*detail = "The password was empty.";
		return false;
	}
	return password == NULL ||
		   plain_crypt_verify(port->user_name, stored, password, detail) == STATUS_OK;
}

/* The cert method implies clientcert=verify-full. */
static bool
login_certificate_passes(const Port *port, const HbaLine *line, const Client *client,
						 const char **detail)
{
	const char *name =
		line->clientcertname == clientCertDN ? client->distinguished_name : client->common_name;

	if (line->clientcert != clientCertFull ||
		(name[0] != '\0' &&
		 check_usermap(line->usermap, port->user_name, name, false) == STATUS_OK))
		return true;
	*detail = "The name in the client's certificate does not match the role.";
	return false;
}

/* Gives SYSTEM_USER and the log what the client's line would over the ordinary protocol. */
static void
login_record_identity(Port *port, const HbaLine *line, const Client *client)
{
	const char *method = hba_authname(line->auth_method);
	const char *identity = NULL;

	if (line->auth_method != uaTrust)
		identity = MemoryContextStrdup(TopMemoryContext, line->auth_method == uaCert
															 ? client->distinguished_name
															 : port->user_name);
	afs_set_identity(port, identity, line->auth_method);

	if (AFS_LOGS_AUTHENTICATION && identity != NULL)
		ereport(LOG, errmsg("connection authenticated: identity=\"%s\" method=%s (%s:%d)", identity,
							method, AFS_HBA_FILE_OF(line), line->linenumber));
	else if (AFS_LOGS_AUTHENTICATION && AFS_LOGS_TRUST)
		ereport(LOG, errmsg("connection authenticated: user=\"%s\" method=%s (%s:%d)",
							port->user_name, method, AFS_HBA_FILE_OF(line), line->linenumber));
}

/* PostgreSQL would log the gateway's line as the client's, before the client has been checked. */
static void
login_log_hook(ErrorData *error)
{
	static const char authenticated[] = "connection authenticated: ";

	if (ClientAuthInProgress && MyProcPort != NULL && error->message_id != NULL &&
		strncmp(error->message_id, authenticated, strlen(authenticated)) == 0 &&
		login_find_option(MyProcPort) >= 0)
		error->output_to_server = false;
	else if (next_log_hook != NULL)
		next_log_hook(error);
}

/* The gateway refuses a session that lacks this, so the check cannot be skipped unnoticed. */
static void
login_acknowledge(void)
{
	StringInfoData message;

	pq_beginmessage(&message, PqMsg_ParameterStatus);
	pq_sendstring(&message, CLIENT_OPTION);
	pq_sendstring(&message, "checked");
	pq_endmessage(&message);
}

/* A probe has learnt all that it wants by getting this far. It is no failed login. */
static void
login_end_probe(int status)
{
	if (status != STATUS_EOF)
	{
		login_acknowledge();
		(void) pq_flush();
	}
	proc_exit(0);
}

static void
login_check_client(Port *port, int status, const char *option)
{
	/*
	 * Look the line up even after a wrong password. A rejected host must get the same answer either
	 * way, or it could test passwords.
	 */
	Client client = login_adopt_client(port, option);
	HbaLine *line = login_find_line(port, &client);
	const char *detail = "";
	bool passed = status == STATUS_OK && login_password_passes(port, line->auth_method, &detail) &&
				  login_certificate_passes(port, line, &client, &detail);

	if (passed)
		login_record_identity(port, line, &client);
	if (next_hook != NULL)
		next_hook(port, passed ? STATUS_OK : STATUS_ERROR);

	if (passed)
	{
		afs_is_flight_session = true;
		afs_session_begin();
		login_acknowledge();
	}
	else if (status == STATUS_OK)
		ereport(FATAL,
				login_checks_password(line->auth_method)
					? errcode(ERRCODE_INVALID_PASSWORD)
					: errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("%s authentication failed for user \"%s\"",
					   login_checks_password(line->auth_method) ? "password" : "certificate",
					   port->user_name),
				errdetail_log("Flight SQL client at %s. %s", port->remote_host, detail));
	else if (line->auth_method == uaCert)
		ereport(FATAL, errcode(ERRCODE_INVALID_AUTHORIZATION_SPECIFICATION),
				errmsg("%s authentication failed for user \"%s\" on the Flight SQL gateway's own "
					   "line in pg_hba.conf",
					   hba_authname(port->hba->auth_method), port->user_name),
				errhint("Send the role's password too, or let the gateway log in by peer."));
	/* Otherwise PostgreSQL reports the failure of the gateway's line. */
}

static void
login_hook(Port *port, int status)
{
	char *option = login_take_option(port);

	if (option != NULL && login_is_secret(option))
		login_end_probe(status);
	if (option != NULL && status != STATUS_EOF)
		login_check_client(port, status, option);
	else if (next_hook != NULL)
		next_hook(port, status);
}

/*
 * This runs once every library is loaded. So whatever their order, the login hook is the first to
 * be called, and others such as auth_delay see the real client and the final verdict.
 */
static void
login_install_hook(void)
{
	if (next_shmem_request != NULL)
		next_shmem_request();
	next_hook = ClientAuthentication_hook;
	ClientAuthentication_hook = login_hook;
	next_log_hook = emit_log_hook;
	emit_log_hook = login_log_hook;
}

void
afs_login_init(void)
{
	char random[SECRET_BYTES];

	if (!pg_strong_random(random, sizeof(random)))
		ereport(ERROR, errmsg("arrow_flight_sql: could not generate a random secret"));
	hex_encode(random, sizeof(random), afs_secret);

	next_shmem_request = shmem_request_hook;
	shmem_request_hook = login_install_hook;
}
