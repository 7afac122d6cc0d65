import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TimeZone;
import org.postgresql.Driver;
import org.postgresql.core.Oid;
import org.postgresql.jdbc.PgResultSet;

/** pgJDBC with binary transfer and a prepared statement. It holds an array of Java objects for each row. */
public final class Client {
    /** Rows go back in parts, so that their text adds little to the peak memory. */
    private static final int PART_CHARS = 1 << 16;

    /** The driver's manual recommends java.time. Without it, getObject gives the classes of java.sql. */
    private static final Map<Integer, Class<?>> TIME_CLASSES = Map.of(
        Oid.DATE, LocalDate.class,
        Oid.TIME, LocalTime.class,
        Oid.TIMESTAMP, OffsetDateTime.class,
        Oid.TIMESTAMPTZ, OffsetDateTime.class);

    public static void main(String[] arguments) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        try (Connection connection = logIn(JsonParser.parseString(input.readLine()).getAsJsonObject())) {
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                serve(connection, JsonParser.parseString(line).getAsJsonObject());
            }
        } catch (SQLException error) {
            var message = new JsonObject();
            message.addProperty("error", error.getMessage());
            System.out.println(message);
        }
    }

    private static Connection logIn(JsonObject login) throws SQLException {
        // The driver gives the session the JVM's zone, which would change what some queries return.
        TimeZone.setDefault(TimeZone.getTimeZone(login.get("time_zone").getAsString()));
        var properties = new Properties();
        properties.setProperty("user", login.get("user").getAsString());
        properties.setProperty("password", login.get("password").getAsString());
        // By default a statement is prepared, and its results are binary, only from its fifth run.
        properties.setProperty("prepareThreshold", "-1");
        properties.setProperty("stringtype", "unspecified");
        // This sends the driver's settings with the login, and saves round trips.
        properties.setProperty("assumeMinServerVersion", "14");
        properties.setProperty("gssEncMode", "disable");
        URI url = URI.create(login.get("url").getAsString());
        String address = "jdbc:postgresql://" + url.getRawAuthority().replaceFirst(".*@", "") + "/"
            + url.getRawPath().replaceFirst("/", "").replace("+", "%2B") + "?"
            + url.getRawQuery().replace("application_name=", "ApplicationName=");
        var driver = new Driver();

        long start = System.nanoTime();
        Connection connection = driver.connect(address, properties);
        replySeconds(start);
        return connection;
    }

    private static void serve(Connection connection, JsonObject request) throws SQLException {
        String query = request.get("positional_query").getAsString();
        List<JsonElement> parameters = request.getAsJsonArray("positional_parameters").asList();
        // As in the Go clients, the last result is collected off the clock.
        System.gc();

        long start = System.nanoTime();
        List<Object[]> rows;
        // The driver keeps the statement prepared on the server after it is closed.
        try (PreparedStatement statement = connection.prepareStatement(query)) {
            for (int i = 0; i < parameters.size(); i++) {
                statement.setString(i + 1, parameters.get(i).getAsString());
            }
            rows = readAll(statement.executeQuery());
        }
        replySeconds(start);
        replyRows(rows);
    }

    private static List<Object[]> readAll(ResultSet result) throws SQLException {
        var classes = new Class<?>[result.getMetaData().getColumnCount()];
        for (int i = 0; i < classes.length; i++) {
            classes[i] = TIME_CLASSES.get(result.unwrap(PgResultSet.class).getColumnOID(i + 1));
        }
        var rows = new ArrayList<Object[]>();
        while (result.next()) {
            var row = new Object[classes.length];
            for (int i = 0; i < row.length; i++) {
                row[i] = classes[i] == null ? result.getObject(i + 1) : result.getObject(i + 1, classes[i]);
            }
            rows.add(row);
        }
        return rows;
    }

    private static void replySeconds(long start) {
        double seconds = (System.nanoTime() - start) / 1e9;
        System.out.println("{\"seconds\": " + seconds + "}");
    }

    private static void replyRows(List<Object[]> rows) {
        var part = new StringBuilder();
        for (Object[] row : rows) {
            for (int i = 0; i < row.length; i++) {
                if (row[i] != null) {
                    part.append('"').append(spell(row[i]).replace("\"", "\"\"")).append('"');
                }
                part.append(i + 1 < row.length ? ',' : '\n');
            }
            if (part.length() >= PART_CHARS) {
                replyPart(part, true);
            }
        }
        replyPart(part, false);
    }

    private static void replyPart(StringBuilder part, boolean more) {
        byte[] data = part.toString().getBytes(StandardCharsets.UTF_8);
        System.out.println("{\"format\": \"csv\", \"bytes\": " + data.length + ", \"more\": " + more + "}");
        System.out.write(data, 0, data.length);
        System.out.flush();
        part.setLength(0);
    }

    /** Spells a value as PostgreSQL does, where the harness would not understand toString. */
    private static String spell(Object value) {
        return switch (value) {
            case byte[] bytes -> "\\x" + HexFormat.of().formatHex(bytes);
            case BigDecimal number -> number.toPlainString();
            case LocalTime time when time.equals(LocalTime.MAX) -> "24:00";
            case LocalDate date -> spellDate(date, "");
            case OffsetDateTime moment when moment.equals(OffsetDateTime.MAX) -> "infinity";
            case OffsetDateTime moment when moment.equals(OffsetDateTime.MIN) -> "-infinity";
            case OffsetDateTime moment -> {
                OffsetDateTime utc = moment.withOffsetSameInstant(ZoneOffset.UTC);
                yield spellDate(utc.toLocalDate(), " " + utc.toLocalTime());
            }
            default -> value.toString();
        };
    }

    private static String spellDate(LocalDate date, String clock) {
        if (date.equals(LocalDate.MAX) || date.equals(LocalDate.MIN)) {
            return date.equals(LocalDate.MAX) ? "infinity" : "-infinity";
        }
        String rest = "-" + date.getMonthValue() + "-" + date.getDayOfMonth() + clock;
        return date.getYear() > 0 ? date.getYear() + rest : (1 - date.getYear()) + rest + " BC";
    }
}
