# shellcheck shell=bash
set_up() {
    mkdir -p /srv/www/nuget/first/1.0.0 package/build
    echo '{"version": "3.0.0", "resources": [{"@id": "https://registry.corp.test/nuget/",
           "@type": "PackageBaseAddress/3.0.0"}]}' >/srv/www/nuget/index.json
    echo '{"versions": ["1.0.0"]}' >/srv/www/nuget/first/index.json
    echo '<package><metadata><id>first</id><version>1.0.0</version><authors>corp</authors>
          <description>first</description></metadata></package>' >package/first.nuspec
    echo '<Project><PropertyGroup><DefineConstants>FIRST</DefineConstants></PropertyGroup></Project>' \
        >package/build/first.targets
    (cd package && python3 -m zipfile -c /srv/www/nuget/first/1.0.0/first.1.0.0.nupkg ./*)
    rm -r package
}

use() {
    export DOTNET_ROOT=/opt/dotnet/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
    PATH=$DOTNET_ROOT:$PATH
    dotnet new console --no-restore >&2
    sed -i 's|</Project>|<ItemGroup><PackageReference Include="first" Version="1.0.0" /></ItemGroup>&|' \
        app.csproj
    printf '#if FIRST\nConsole.WriteLine("first");\n#endif\n' >Program.cs
    dotnet build >&2
    dotnet run --no-build
}
