ARG FLIGHTBENCH_BASE
FROM ${FLIGHTBENCH_BASE}
RUN mkdir -p /usr/share/man/man1 && apt-get update && \
    apt-get install --yes --no-install-recommends default-jdk-headless libgoogle-gson-java libpostgresql-jdbc-java
ENV CLASSPATH=/client:/usr/share/java/gson.jar:/usr/share/java/postgresql.jar
COPY Client.java /client/
RUN javac -Xlint:all,-path,-classfile -Werror /client/Client.java
USER nobody
# The collector for throughput, and a heap that need not grow on the clock.
CMD ["java", "-XX:+UseParallelGC", "-XX:InitialRAMPercentage=75", "-XX:MaxRAMPercentage=75", "Client"]
